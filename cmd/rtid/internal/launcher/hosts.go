package launcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/proto/exception"
)

// The launchers of several hosts coordinate through these synchronization points of the federation.
const (
	// rendezvousPoint is pending until every host has joined. Its tag is the fingerprint of the first host's file.
	rendezvousPoint = "rtid.gather"
	// endPoint waits for every host's programs to exit, after which the digest is final.
	endPoint = "rtid.end"
	// leavePoint waits for every host to read the digest. A launcher that disconnects before then has failed.
	leavePoint = "rtid.leave"
	// failurePoint is never achieved. Its tag is the run's error message.
	failurePoint = "rtid.failure"
)

const hostPollInterval = 50 * time.Millisecond

func (r *run) spansHosts() bool { return r.file.Host != "" }

// isLeader reports whether this launcher creates the federation.
func (r *run) isLeader() bool { return !r.spansHosts() || r.file.Host == r.file.Hosts[0] }

func (r *run) getOwnName() string {
	if r.spansHosts() {
		return federationfile.HostLauncherName(r.file.Host)
	}
	return federationfile.LauncherName
}

func (r *run) listLauncherNames() (names []string) {
	if !r.spansHosts() {
		return []string{federationfile.LauncherName}
	}
	for _, host := range r.file.Hosts {
		names = append(names, federationfile.HostLauncherName(host))
	}
	return names
}

// joinAsFollower joins the federation once the first host has registered rendezvousPoint.
func (r *run) joinAsFollower(ctx context.Context) error {
	backoff := newNoticeBackoff(r.StallNoticeDelay)
	return r.pollUntil(ctx, hostPollInterval, func() (bool, error) {
		if elapsed, due := backoff.pollDue(); due {
			r.console.printNotice("not started after %v: waiting for the host %q", elapsed, r.file.Hosts[0])
		}
		joined, err := r.tryJoinAsFollower(ctx)
		if errors.Is(err, exception.FederationExecutionDoesNotExist) {
			return false, nil
		} else if errors.Is(err, exception.FederateNameAlreadyInUse) {
			err = fmt.Errorf("the host %q already runs its part of %q", r.file.Host, r.file.Name)
		}
		return joined, err
	})
}

func (r *run) tryJoinAsFollower(ctx context.Context) (bool, error) {
	if joined, err := r.hasLeaderJoined(ctx); !joined {
		return false, err
	}
	f, err := federate.Join(ctx, r.file.Name, r.getOwnName(), append(r.getObserverOptions(), federate.WithoutCreating())...)
	if err != nil {
		return false, err
	}
	openPoints := map[string][]byte{}
	f.OnAnnounced(func(label string, tag []byte) { openPoints[label] = tag })
	f.OnAnnounced(nil)
	fingerprint, rendezvousOpen := openPoints[rendezvousPoint]
	if _, failed := openPoints[failurePoint]; failed || !rendezvousOpen { // this run's rendezvous is not open yet, or the federation is a previous run's
		return false, f.Resign(ctx)
	}
	r.observer, r.joinedOwnFederation = f, true
	if !bytes.Equal(fingerprint, r.file.Fingerprint()) {
		return false, fmt.Errorf("its federation file differs from that of the host %q", r.file.Hosts[0])
	}
	return true, nil
}

// hasLeaderJoined queries the RTI without joining, so as not to disturb an unrelated federation of the same name.
func (r *run) hasLeaderJoined(ctx context.Context) (bool, error) {
	return r.queryDaemon(ctx, func(daemon *federate.RTI) (bool, error) {
		members, err := daemon.Members(ctx, r.file.Name)
		leader := federationfile.HostLauncherName(r.file.Hosts[0])
		return slices.ContainsFunc(members, func(m federate.Member) bool { return m.Name == leader }), err
	})
}

// synchronizeHosts registers the start point once every host has joined.
// A launcher that joined later would achieve the point automatically.
func (r *run) synchronizeHosts(ctx context.Context) error {
	if !r.spansHosts() {
		return r.observer.RegisterPoint(ctx, federate.StartPoint, nil)
	}
	if r.isLeader() {
		if err := r.registerHostPoints(ctx); err != nil {
			return err
		}
	}
	if err := r.observer.Achieve(ctx, rendezvousPoint, true); err != nil {
		return r.wrapRTIError(err)
	}
	err := r.awaitHosts(ctx, r.file.Hosts)
	r.allHostsJoined = true
	return err
}

func (r *run) registerHostPoints(ctx context.Context) error {
	f := r.observer
	if err := f.RegisterPoint(ctx, rendezvousPoint, r.file.Fingerprint()); err != nil {
		return err
	}
	if err := r.awaitHosts(ctx, r.file.Hosts[1:]); err != nil {
		return err
	}
	var launchers []federate.Handle
	for _, name := range r.listLauncherNames() {
		handle, err := f.HandleOf(ctx, name)
		if err != nil {
			return err
		}
		launchers = append(launchers, handle)
	}
	return errors.Join(f.RegisterPoint(ctx, federate.StartPoint, nil),
		f.RegisterPoint(ctx, endPoint, nil, launchers...), f.RegisterPoint(ctx, leavePoint, nil, launchers...))
}

// awaitHosts returns when hosts have joined and achieved rendezvousPoint.
func (r *run) awaitHosts(ctx context.Context, hosts []string) error {
	backoff := newNoticeBackoff(r.StallNoticeDelay)
	return r.pollUntil(ctx, hostPollInterval, func() (bool, error) {
		status, err := r.getFullStatus(ctx)
		if err != nil {
			return false, err
		}
		missing, pending := listMissingHosts(hosts, status), listPendingHosts(hosts, status, rendezvousPoint)
		if len(pending) == 0 && !r.isLeader() { // the leader has seen every host join, so a missing host has left
			return true, r.checkHosts(ctx, hosts, status)
		}
		if elapsed, due := backoff.pollDue(); due && len(missing) > 0 {
			r.console.printNotice("not started after %v: waiting for the host %q", elapsed, missing[0])
		}
		return len(missing)+len(pending) == 0, r.checkHosts(ctx, r.file.Hosts[:1], status)
	})
}

func findLauncherStatus(host string, status federate.Status) (federate.MemberStatus, bool) {
	name := federationfile.HostLauncherName(host)
	if i := slices.IndexFunc(status.Members, func(m federate.MemberStatus) bool { return m.Name == name }); i >= 0 {
		return status.Members[i], true
	}
	return federate.MemberStatus{}, false
}

func listMissingHosts(hosts []string, status federate.Status) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		_, joined := findLauncherStatus(host, status)
		return joined
	})
}

// listPendingHosts returns the hosts that have yet to achieve point.
func listPendingHosts(hosts []string, status federate.Status, point string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		m, _ := findLauncherStatus(host, status)
		return !slices.Contains(m.UnachievedPoints, point)
	})
}

// checkHosts returns an error if any host has reported a failure, or one of hosts has disconnected without a report.
func (r *run) checkHosts(ctx context.Context, hosts []string, status federate.Status) error {
	if len(listPendingHosts([]string{r.file.Host}, status, failurePoint)) > 0 {
		return r.awaitFailureReason(ctx)
	}
	if missing := listMissingHosts(hosts, status); len(missing) > 0 {
		return fmt.Errorf("the host %q is lost: its rtid run was killed, or cannot reach the RTI", missing[0])
	}
	return nil
}

// awaitFailureReason waits until the observer's handler receives the announcement of failurePoint and cancels ctx.
func (r *run) awaitFailureReason(ctx context.Context) error {
	for !r.allHostsJoined && ctx.Err() == nil { // the callback loop has not started yet
		if err := r.observer.Receive(ctx); err != nil {
			return r.wrapRTIError(err)
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// awaitHostBarrier achieves point, and waits until the other hosts have too.
func (r *run) awaitHostBarrier(ctx context.Context, point string) error {
	if !r.spansHosts() {
		return nil
	}
	if err := r.observer.Achieve(ctx, point, true); err != nil {
		return r.wrapRTIError(err)
	}
	return r.pollUntil(ctx, hostPollInterval, func() (bool, error) {
		status, err := r.getFullStatus(ctx)
		if err == nil && point != leavePoint {
			err = r.checkHosts(ctx, r.file.Hosts, status)
		}
		return len(listPendingHosts(r.file.Hosts, status, point)) == 0, err
	})
}

// hasRemoteFederates reports whether a federate of another host is still joined.
func (r *run) hasRemoteFederates(members []federate.MemberStatus) bool {
	all, own := r.listFederateNames(), r.listLocalFederateNames()
	return slices.ContainsFunc(members, func(m federate.MemberStatus) bool {
		return slices.Contains(all, m.Name) && !slices.Contains(own, m.Name)
	})
}

// broadcastFailure sends failure to the other hosts. If sending fails, they detect that this host has disconnected.
func (r *run) broadcastFailure(failure error) {
	if !r.spansHosts() || !r.joinedOwnFederation {
		return
	}
	r.cancel(failure)
	r.callbackLoop.Wait() // registering a point runs handlers, which only one call may do
	ctx, cancel := context.WithTimeout(context.Background(), resignTimeout)
	defer cancel()
	reason := fmt.Sprintf("on the host %q: %v", r.file.Host, failure)
	reason = strings.ToValidUTF8(reason[:min(len(reason), validate.MaxPointTagBytes)], "")
	_ = r.observer.RegisterPoint(ctx, failurePoint, []byte(reason)) // rejected if another host failed first
}
