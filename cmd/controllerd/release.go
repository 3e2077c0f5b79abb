package main

import (
	"cmp"
	"regexp"
	"runtime/debug"
)

// number is this release's. The Makefile reads it from this line.
const number = "0.2.0"

// The linker may set these: version in place of the whole release, and commit in place of what Go has stamped.
var version, commit string

// release names this binary: 0.2.0+1a2b3c4, with .dirty if files had changed, or 0.2.0 if the commit is not known.
func release() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(version, releaseAt(cmp.Or(commit, stampedCommit(info))))
}

func releaseAt(commit string) string {
	if commit == "" {
		return number
	}
	return number + "+" + commit
}

// pseudoVersion matches the version that Go gives a module which it fetched at a commit.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

func stampedCommit(info *debug.BuildInfo) string {
	const digits = 7
	if info == nil {
		return ""
	}
	var revision, dirty string
	if match := pseudoVersion.FindStringSubmatch(info.Main.Version); match != nil {
		revision = match[1]
	}
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = ".dirty"
		}
	}
	if revision == "" {
		return ""
	}
	return revision[:min(len(revision), digits)] + dirty
}
