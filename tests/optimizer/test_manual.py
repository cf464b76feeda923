def test_the_methods_page_runs(follow):
    follow("methods.md")
