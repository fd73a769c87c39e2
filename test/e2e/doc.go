// Package e2e has only tests, which run daemons and federates as processes: for long, and under kills and stops.
package e2e
