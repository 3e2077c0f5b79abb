// Package page tests the status page in headless Chromium, under the build tag
// browser.
package page
