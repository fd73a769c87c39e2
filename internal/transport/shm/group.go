package shm

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
)

// Group is the Unix group with whose users a server shares memory, in addition to its own user. The zero value is no group.
type Group struct {
	id    uint32
	isSet bool
}

// LookupGroup finds a group by name or number. This process must be in it, or be root:
// clients accept memory from no other server.
func LookupGroup(name string) (Group, error) {
	number := name
	if found, err := user.LookupGroup(name); err == nil {
		number = found.Gid
	}
	id, err := strconv.ParseUint(number, 10, 32)
	if err != nil {
		return Group{}, fmt.Errorf("there is no group %q", name)
	}
	groups, _ := os.Getgroups()
	if os.Geteuid() != 0 && !slices.Contains(append(groups, os.Getegid()), int(id)) {
		return Group{}, fmt.Errorf("the RTI must itself be in the group %q to share rings with it", name)
	}
	return Group{id: uint32(id), isSet: true}, nil
}
