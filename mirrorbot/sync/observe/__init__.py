"""First stage: reads upstream, the fork and its forge. It builds nothing."""
