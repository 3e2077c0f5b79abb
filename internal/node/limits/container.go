package limits

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// noLimit is below the number that cgroup v1 shows for none, which depends on the page size.
const noLimit = 1 << 62

// ContainerMemory returns the tightest limit on the memory of this process's cgroup
// and of those above it, in v1 or v2. root is the root of the file system.
func ContainerMemory(root fs.FS) (bytes int64, limited bool) {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // without it there are no cgroups
	bytes = noLimit
	for line := range strings.Lines(string(memberships)) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case fields[1] == "":
			bytes = min(bytes, tightest(root, "sys/fs/cgroup", fields[2], "memory.max", "memory.high"))
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			bytes = min(bytes, tightest(root, "sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes"))
		}
	}
	return bytes, bytes < noLimit
}

// tightest goes up to the mount itself, which in a container is the process's own
// cgroup whatever the host calls it.
func tightest(root fs.FS, mount, group string, files ...string) int64 {
	bytes := int64(noLimit)
	for group = path.Join("/", group); ; group = path.Dir(group) {
		for _, file := range files {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file)) // a missing file sets no limit, nor does "max"
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
				bytes = min(bytes, limit)
			}
		}
		if group == "/" {
			return bytes
		}
	}
}
