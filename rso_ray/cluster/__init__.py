"""Studies on Ray. No other package imports it; `connection`, `home`, `parcel`, `plan` and `submit` load without it."""
