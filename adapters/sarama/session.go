package ksarama

import (
	"context"
	"errors"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// Consume runs sarama's sessions. If kassign ends one to start a rebalance, it starts the next.
func (g *consumerGroup) Consume(ctx context.Context, topics []string, handler sarama.ConsumerGroupHandler) error {
	g.consumeMu.Lock()
	defer g.consumeMu.Unlock()
	defer g.assignors.Close()
	for {
		hasSameTopics := slices.Equal(topics, g.lastTopics)
		if hasSameTopics && g.endedLocally {
			g.assignors.RepeatLastJoin()
		}
		sessionCtx, cancel := context.WithCancelCause(ctx)
		g.setSession(nil, cancel)
		endSession := g.client.beginSession(g.isCooperative, hasSameTopics)
		err := g.ConsumerGroup.Consume(sessionCtx, topics, sessionHandler{handler, g, cancel})
		endSession()
		g.detectCooperativeStickyAssignment()
		if session := g.setSession(nil, nil); session != nil {
			g.lastTopics, g.endedLocally = slices.Clone(topics), !g.isCooperative && isLocalCause(context.Cause(session.Context()))
		} else {
			g.endedLocally = false
		}
		isRequested := errors.Is(context.Cause(sessionCtx), errRebalanceRequested) && ctx.Err() == nil
		cancel(nil)
		if !isRequested || err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
	}
}

// isLocalCause reports whether the application or the network ended a session, rather than the
// coordinator or the need for a new plan.
func isLocalCause(cause error) bool {
	_, isErrorCode := errors.AsType[sarama.KError](cause)
	return !isErrorCode && !errors.Is(cause, errRebalanceRequested) && !errors.Is(cause, sarama.ErrSessionPartitionCountChanged)
}

func (g *consumerGroup) setSession(session sarama.ConsumerGroupSession, cancel context.CancelCauseFunc) (previous sarama.ConsumerGroupSession) {
	g.mu.Lock()
	defer g.mu.Unlock()
	previous, g.session, g.cancelSession = g.session, session, cancel
	if session == nil {
		g.generation = wire.NoGeneration // a recreated group counts from 1 again
	}
	return previous
}

// listsOwnedPartitions is true for a join within a cooperative session.
func (g *consumerGroup) listsOwnedPartitions() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.isCooperative && g.session != nil
}

// RequestRebalance ends the session if groupClient cannot make it rejoin. An eager member does
// so in any case, and a follower requests a rebalance only right after a restart.
func (g *consumerGroup) RequestRebalance() {
	if g.client.requestRejoin() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.cancelSession != nil {
		g.cancelSession(errRebalanceRequested)
	}
}

type sessionHandler struct {
	sarama.ConsumerGroupHandler
	group  *consumerGroup
	cancel context.CancelCauseFunc
}

func (h sessionHandler) Setup(session sarama.ConsumerGroupSession) error {
	h.group.setSession(session, h.cancel)
	h.group.detectCooperativeStickyAssignment()
	return h.ConsumerGroupHandler.Setup(session)
}
