"""What a program calls: whole analyses, single searches and the estimators."""
