package main

import (
	"runtime/debug"
	"testing"
)

func TestEveryBuildHasARelease(t *testing.T) {
	built := func(version string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: settings}
	}
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b"}
	clean, dirty := debug.BuildSetting{Key: "vcs.modified", Value: "false"}, debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for name, c := range map[string]struct {
		info *debug.BuildInfo
		want string
	}{
		"no build information":     {nil, ""},
		"go run, or no repository": {built("(devel)"), ""},
		"no commit yet":            {built("(devel)", dirty), ""},
		"a checkout":               {built("v0.0.0-20260101000000-1a2b3c4d5e6f", revision, clean), "+1a2b3c4"},
		"a changed checkout":       {built("v0.0.0-20260101000000-1a2b3c4d5e6f+dirty", revision, dirty), "+1a2b3c4.dirty"},
		"go install at a commit":   {built("v0.2.1-0.20260101000000-1a2b3c4d5e6f"), "+1a2b3c4"},
		"go install at a tag":      {built("v" + number), ""},
	} {
		if got := releaseAt(stampedCommit(c.info)); got != number+c.want {
			t.Errorf("%s: got %q, want %q", name, got, number+c.want)
		}
	}
}
