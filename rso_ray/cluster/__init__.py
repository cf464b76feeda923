"""Studies on Ray. No other package imports it, and `connection`, `parcel` and `submit` do so only when they must."""
