package cronapi

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // The image holds nothing but the binary.

	"github.com/robfig/cron/v3"
)

// Schedule is a series of ticks, no two of them in the same minute.
type Schedule struct{ cron.Schedule }

// Zone returns the time zone of the schedule.
func (s *Spec) Zone() (*time.Location, error) {
	if s.TimeZone == nil {
		return time.Local, nil
	}
	zone, err := time.LoadLocation(*s.TimeZone)
	if err != nil || *s.TimeZone == "" || zone == time.Local {
		return nil, errors.New("must name a time zone, such as Europe/Paris")
	}
	return zone, nil
}

// ParseSchedule reads five fields or a descriptor.
func ParseSchedule(text string, zone *time.Location) (Schedule, error) {
	if strings.Contains(text, "TZ") {
		return Schedule{}, errors.New("may not name a time zone: use spec.timeZone")
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(text))
	if err != nil {
		return Schedule{}, err
	}
	switch s := parsed.(type) {
	case cron.ConstantDelaySchedule:
		if s.Delay < time.Minute {
			return Schedule{}, errors.New("may not tick more than once a minute")
		}
	case *cron.SpecSchedule:
		if s.Location = zone; s.Next(time.Now()).IsZero() {
			return Schedule{}, errors.New("names a day that never comes")
		}
	}
	return Schedule{parsed}, nil
}

// Latest returns the last tick after since and no later than now, or zero. It searches
// back from now, so that a year of missed ticks costs no more than a few.
func (s Schedule) Latest(since, now time.Time) (latest time.Time) {
	gap := now.Sub(since)
	if every, ok := s.Schedule.(cron.ConstantDelaySchedule); ok {
		if gap < every.Delay {
			return time.Time{}
		}
		return since.Add(gap.Truncate(every.Delay))
	}
	for window := time.Duration(0); latest.IsZero() && window < gap; {
		window += min(window+time.Minute, gap-window)
		for t := s.Next(now.Add(-window)); !t.IsZero() && !t.After(now); t = s.Next(t) {
			latest = t
		}
	}
	return latest
}
