"""From the searches' curves to conclusions. Each rule is written out in docs/methods.md."""
