"""One file for each page. Each of its views is a function of one `common.lesson.Lesson`."""
