package launcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/stall"
	"github.com/rtid/rtid/proto/exception"
)

// resignTimeout bounds the wait for the RTI to remove the run's federates.
const resignTimeout = 500 * time.Millisecond

// startObserver joins the observer to the federation. The leader creates
// the federation, which is destroyed when its last federate resigns.
//
// The observer is time-regulating, with an earliest output time just after `until`.
// That blocks no federate before `until`, but no later message is delivered, so the
// digest cannot depend on how soon a federate that would continue is terminated.
func (r *run) startObserver(ctx context.Context) error {
	join := r.joinAsFollower
	if r.isLeader() {
		join = r.createFederation
	}
	if err := join(ctx); err != nil {
		return err
	}
	f := r.observer
	if err := f.EnableRegulation(ctx, r.getEndTime()+1); err != nil {
		return err
	}
	r.autoAchievePoints(ctx, f)
	if err := r.synchronizeHosts(ctx); err != nil {
		return err
	}
	r.callbackLoop.Go(func() {
		for ctx.Err() == nil {
			if err := f.Receive(ctx); err != nil {
				r.cancel(r.wrapRTIError(err))
			}
		}
	})
	return nil
}

func (r *run) getEndTime() federate.Time { return federate.Time(r.file.Network.Until) }

func (r *run) getObserverOptions() []federate.Option {
	return []federate.Option{federate.WithRTI(r.RTI), federate.WithoutRings(), federate.WithType(stall.LauncherType)}
}

// createFederation checks that the name is unused before joining, so as not to
// disturb an unrelated federation, and again afterwards, in case of a race.
func (r *run) createFederation(ctx context.Context) error {
	errNameInUse := fmt.Errorf("the RTI at %s already has a federation %q: wait for it to end, or change `name`", r.RTI, r.file.Name)
	if exists, err := r.federationExists(ctx); err != nil {
		return err
	} else if exists {
		return errNameInUse
	}
	options := r.getObserverOptions()
	for _, module := range r.file.Modules {
		options = append(options, federate.WithModule(module.Name, module.Content))
	}
	var err error
	r.observer, err = federate.Join(ctx, r.file.Name, r.getOwnName(), options...)
	if errors.Is(err, exception.FederateNameAlreadyInUse) {
		return errNameInUse
	} else if err != nil {
		return err
	}
	if status, err := r.getStatus(ctx); err != nil {
		return err
	} else if len(status.Members) > 0 {
		return errNameInUse
	}
	r.joinedOwnFederation = true
	return r.observer.StartDigest(ctx)
}

func (r *run) federationExists(ctx context.Context) (bool, error) {
	if r.server != nil {
		return false, nil
	}
	return r.queryDaemon(ctx, func(daemon *federate.RTI) (bool, error) {
		federations, err := daemon.Federations(ctx)
		return slices.ContainsFunc(federations, func(f federate.Federation) bool { return f.Name == r.file.Name }), err
	})
}

// queryDaemon runs query on a connection that joins no federation.
func (r *run) queryDaemon(ctx context.Context, query func(*federate.RTI) (bool, error)) (bool, error) {
	defer r.startSlowResponseTimer()()
	daemon, err := federate.Dial(ctx, federate.WithRTI(r.RTI))
	if err != nil {
		return false, err
	}
	defer daemon.Close()
	return query(daemon)
}

// autoAchievePoints makes f, one of the launcher's own federates, achieve the user's synchronization points as they are announced.
// The handler also cancels the run when another host announces failurePoint.
func (r *run) autoAchievePoints(ctx context.Context, f *federate.Federate) {
	f.OnAnnounced(func(label string, tag []byte) {
		switch label {
		case federate.StartPoint, rendezvousPoint, endPoint, leavePoint:
		case failurePoint:
			r.cancel(errors.New(string(tag)))
		default:
			if err := f.Achieve(ctx, label, true); err != nil {
				r.cancel(err)
			}
		}
	})
}

// getStatus returns the federation's status without the observers, or an error if another host has failed.
func (r *run) getStatus(ctx context.Context) (federate.Status, error) {
	status, err := r.getFullStatus(ctx)
	if err == nil && r.allHostsJoined {
		err = r.checkHosts(ctx, r.file.Hosts, status)
	}
	launchers := r.listLauncherNames()
	status.Members = slices.DeleteFunc(status.Members, func(m federate.MemberStatus) bool { return slices.Contains(launchers, m.Name) })
	return status, err
}

func (r *run) getFullStatus(ctx context.Context) (federate.Status, error) {
	defer r.startSlowResponseTimer()()
	status, err := r.observer.Status(ctx)
	return status, r.wrapRTIError(err)
}

func (r *run) startSlowResponseTimer() (stopTimer func() bool) {
	return time.AfterFunc(r.StallNoticeDelay, func() { r.console.printNotice("waiting for the RTI at %s to answer", r.RTI) }).Stop
}

func (r *run) wrapRTIError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the RTI at %s: %w", r.RTI, err)
}

// resignObserver waits for the run's other federates to leave first, so that the federation's name is free when Run returns.
func (r *run) resignObserver() {
	ctx, cancel := context.WithTimeout(context.Background(), resignTimeout)
	defer cancel()
	ownNames := r.listLocalFederateNames()
	if r.isLeader() && r.joinedOwnFederation {
		ownNames = append(r.listFederateNames(), r.listLauncherNames()[1:]...)
	}
	_ = r.pollUntil(ctx, fastPollInterval, func() (bool, error) {
		status, err := r.observer.Status(ctx)
		return !slices.ContainsFunc(status.Members, func(m federate.MemberStatus) bool { return slices.Contains(ownNames, m.Name) }), err
	})
	_ = r.observer.Resign(ctx) // on failure, closing the connection resigns the observer
}
