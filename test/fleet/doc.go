// Package fleet is the code generated from a small model, for tests to use.
package fleet

//go:generate go run ../../cmd/rtid fom gen --output fleet.go fleet.xml
