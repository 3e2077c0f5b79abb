// Package differential sends the same requests to a KRaft controller and to
// controllerd, and compares their replies and the metadata that a broker would
// derive from each. Its tests need Java, and have the build tag kafka.
//
// A case is one line of a script in testdata; script_test.go gives the syntax.
// Random sequences are made of the same lines, and print them when they fail.
// The only differences allowed are those that docs/compatibility.md lists, and
// against the oldest release those of docs/migration.md.
package differential
