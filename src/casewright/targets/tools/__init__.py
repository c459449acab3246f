"""Tools that a model can be given, and that Casewright carries out."""
