// Package stored tests that this release opens the data directories that
// earlier ones wrote. docs/testing.md says how to add one.
package stored
