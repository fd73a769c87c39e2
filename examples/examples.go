// Package examples holds the source of the example that `rtid demo` writes out.
package examples

import "embed"

// Chase holds the directory chase, without whatever has been built in it.
//
//go:embed chase/*.c chase/*.h chase/federation.yaml chase/target/main.go
var Chase embed.FS
