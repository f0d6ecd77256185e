"""The two fits side by side: the table, the verdict, the findings, and the choice of a model."""
