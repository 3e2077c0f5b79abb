//go:build !linux

package child

import "os/exec"

// Other systems cannot do this. The child shares its parent's process group, so
// Ctrl-C still reaches it.
func dieWithParent(*exec.Cmd) {}
