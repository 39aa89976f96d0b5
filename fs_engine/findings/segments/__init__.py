"""What a set of rows shares: a rule on the table's columns, inside the model or not."""
