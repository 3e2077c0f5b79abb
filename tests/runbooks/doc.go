// Package runbooks runs the commands of the manual's runbooks as they are written.
package runbooks
