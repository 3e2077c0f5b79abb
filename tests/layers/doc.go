// Package layers checks that imports point one way, through any number of packages.
package layers
