// Package leakcheck checks that the resource usage of processes does not grow during a soak test.
package leakcheck
