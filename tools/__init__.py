"""What developers run: the generator of the files that follow from the models and the chart."""
