//go:build !linux

package shmadapter

func hasCapabilities(string) bool { return false }
