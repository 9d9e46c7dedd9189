"""One offline HTML file that explains an atlas."""
