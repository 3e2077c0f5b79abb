// Package upgrade holds this checkout against the released build: the two must
// share a quorum, read each other's data, and answer to the same names. Its tests
// need git history, and run with the build tag upgrade.
package upgrade
