// Package compatibility has only tests. They build the first release from the repository's history,
// and check that its stored files and the programs of its manual work with the current code.
package compatibility
