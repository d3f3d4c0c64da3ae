"""Fourth stage: gathers what there is to say about a sync, and puts it into words."""
