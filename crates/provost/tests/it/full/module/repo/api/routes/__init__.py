"""One router for each adapter."""
