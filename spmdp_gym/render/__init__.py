"""Shows a state. A family describes it once, as one of the `scenes`, and three painters draw that:
`terminal` as text, `image` as a picture, and `page` for the replay page."""
