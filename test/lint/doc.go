// Package lint has only tests, which hold the tree to the rules of docs/architecture.md.
package lint
