package shm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// transferTimeout bounds the wait for a server that has accepted the connection and sends nothing. A server that shares
// its cores with hundreds of starting federates can take over ten seconds.
const transferTimeout = time.Minute

// groupMessageBytes is the size of the server's only message: a flag for whether a group is set, and the group ID.
const groupMessageBytes = 1 + 4

// getSocketAddress returns an address in the abstract namespace, which leaves no file behind
// and is reachable only from the server's network namespace.
func getSocketAddress(ticket string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@rtid-rings-" + ticket}
}

// Listen opens the socket on which the holder of ticket fetches its segments.
func Listen(ticket string) (*net.UnixListener, error) {
	return net.ListenUnix("unix", getSocketAddress(ticket))
}

// SendSegments passes segments to the peer, if it runs as the same user or is in group.
func SendSegments(conn *net.UnixConn, group Group, segments ...*Segment) error {
	client, err := getPeerIdentity(conn)
	if err != nil {
		return err
	}
	if err := group.checkAccess(getOwnIdentity(), client); err != nil {
		_, _ = conn.Write(group.encodeMessage()) // lets the client report the cause
		return err
	}
	fds := make([]int, len(segments))
	for i, s := range segments {
		fds[i] = int(s.file.Fd())
	}
	_, _, err = conn.WriteMsgUnix(group.encodeMessage(), unix.UnixRights(fds...), nil)
	return err
}

// FetchSegments maps the count segments that a server offers under ticket.
func FetchSegments(ctx context.Context, ticket string, count int) ([]*Segment, error) {
	conn, err := net.DialUnix("unix", nil, getSocketAddress(ticket))
	if err != nil {
		return nil, errors.New("the RTI is on another host or in another network namespace")
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	segments, err := receiveSegments(conn, count)
	if err != nil {
		for _, s := range segments {
			_ = s.Close()
		}
		return nil, err
	}
	return segments, nil
}

func receiveSegments(conn *net.UnixConn, count int) (segments []*Segment, err error) {
	server, err := getPeerIdentity(conn)
	if err != nil {
		return nil, err
	}
	fds, group, err := receiveDescriptors(conn, count)
	if err == nil {
		err = group.checkAccess(server, getOwnIdentity())
	}
	for _, fd := range fds {
		if err != nil {
			_ = unix.Close(fd)
		} else if s, failure := OpenSegment(os.NewFile(uintptr(fd), "rings")); failure != nil {
			err = failure
		} else {
			segments = append(segments, s)
		}
	}
	if err == nil && len(segments) != count {
		err = fmt.Errorf("the RTI gave %d segments, not %d", len(segments), count)
	}
	return segments, err
}

// receiveDescriptors also returns the server's group.
func receiveDescriptors(conn *net.UnixConn, count int) (fds []int, group Group, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(transferTimeout))
	message, control := make([]byte, groupMessageBytes), make([]byte, unix.CmsgSpace(4*count))
	_, n, _, _, err := conn.ReadMsgUnix(message, control)
	if err != nil {
		return nil, group, fmt.Errorf("the RTI gave no segments: %w", err)
	}
	group = Group{isSet: message[0] != 0, id: binary.LittleEndian.Uint32(message[1:])}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err == nil && len(messages) > 0 {
		fds, err = unix.ParseUnixRights(&messages[0])
	}
	return fds, group, err
}

func (g Group) encodeMessage() []byte {
	if !g.isSet {
		return make([]byte, groupMessageBytes)
	}
	return binary.LittleEndian.AppendUint32([]byte{1}, g.id)
}

// checkAccess is the rule that both sides apply, each to the peer credentials that the kernel reports.
func (g Group) checkAccess(server, client identity) error {
	switch {
	case server.uid == client.uid:
		return nil
	case !g.isSet:
		return errors.New("the RTI and the federate run as different users, and the RTI has no --ring-group")
	case !slices.Contains(client.gids, g.id):
		return fmt.Errorf("the federate runs as another user, and is not in the RTI's ring group %d", g.id)
	case server.uid != 0 && !slices.Contains(server.gids, g.id):
		return fmt.Errorf("the RTI runs as another user, and is not in its own ring group %d", g.id)
	}
	return nil
}

// identity is a process's effective user, and its effective and supplementary groups.
type identity struct {
	uid  uint32
	gids []uint32
}

func getOwnIdentity() identity {
	own := identity{uid: uint32(os.Geteuid())}
	groups, _ := os.Getgroups()
	for _, id := range append(groups, os.Getegid()) {
		own.gids = append(own.gids, uint32(id))
	}
	return own
}

// getPeerIdentity is as of the peer's connect or listen, so a reused process ID cannot change it.
func getPeerIdentity(conn *net.UnixConn) (peer identity, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return peer, err
	}
	failure := raw.Control(func(fd uintptr) {
		var ids *unix.Ucred
		if ids, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			peer = identity{uid: ids.Uid, gids: append(getPeerGroups(fd), ids.Gid)}
		}
	})
	return peer, errors.Join(failure, err)
}

// getPeerGroups returns the supplementary groups, or nil if the kernel does not report them.
func getPeerGroups(fd uintptr) []uint32 {
	const idBytes = 4
	for size := uint32(64 * idBytes); ; {
		groups := make([]uint32, size/idBytes)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS, uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0)
		if errno == 0 {
			return groups[:size/idBytes]
		}
		if errno != unix.ERANGE { // with which the kernel sets the size that it needs
			return nil
		}
	}
}
