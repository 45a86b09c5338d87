"""Model families, cross-validated on a campaign's runs."""
