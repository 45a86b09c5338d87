"""What the fitted models and the record say about a campaign."""
