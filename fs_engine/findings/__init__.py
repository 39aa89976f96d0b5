"""From the searches' curves to conclusions. Each rule is written out in docs/findings.md."""
