module toolctl

go 1.26.0
