"""What is monitored beside the searches: powers of the response, and other robust estimators."""
