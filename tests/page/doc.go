// Package page tests the status page in headless Chromium and Firefox, under
// the build tag browser.
package page
