"""The components of `sequential_test.SequentialTest`. docs/thompson.md gives the method."""
