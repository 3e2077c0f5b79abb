module github.com/controllerd/controllerd

go 1.26.8
