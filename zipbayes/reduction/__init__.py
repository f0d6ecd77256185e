"""Small weighted samples in place of large ones. They may propose, but all the rows decide."""
