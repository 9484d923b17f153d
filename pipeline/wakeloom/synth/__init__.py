"""Draw scenes and render them."""
