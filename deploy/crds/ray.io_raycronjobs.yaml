---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: raycronjobs.ray.io
spec:
  group: ray.io
  names:
    categories:
    - all
    kind: RayCronJob
    listKind: RayCronJobList
    plural: raycronjobs
    singular: raycronjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: schedule
      type: string
    - jsonPath: .spec.timeZone
      name: timezone
      type: string
    - jsonPath: .status.lastScheduleTime
      name: last schedule
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: age
      type: date
    - jsonPath: .spec.suspend
      name: suspend
      type: boolean
    name: v1
    schema:
      openAPIV3Schema:
        description: RayCronJob creates RayJobs on a schedule.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to run, and when.
            properties:
              concurrencyPolicy:
                description: |-
                  ConcurrencyPolicy says what a tick does while an earlier job is unfinished: Allow,
                  the default, runs beside it, Forbid waits for it, and Replace deletes it.
                enum:
                - Allow
                - Forbid
                - Replace
                type: string
              failedJobsHistoryLimit:
                description: |-
                  FailedJobsHistoryLimit is how many other finished jobs are kept. The default is 1,
                  and counts only the jobs that were made under it.
                format: int32
                minimum: 0
                type: integer
              jobTemplate:
                description: JobTemplate is a RayJob's spec, either bare or under
                  spec beside its metadata.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: Schedule has cron's five fields, or is a descriptor such
                  as @daily.
                type: string
              startingDeadlineSeconds:
                description: StartingDeadlineSeconds is how late a tick may still
                  make its job. The default is a day.
                format: int64
                minimum: 1
                type: integer
              successfulJobsHistoryLimit:
                description: |-
                  SuccessfulJobsHistoryLimit is how many jobs that succeeded are kept. The default is 3,
                  and counts only the jobs that were made under it.
                format: int32
                minimum: 0
                type: integer
              suspend:
                description: Suspend stops new jobs, and leaves running ones alone.
                type: boolean
              timeZone:
                description: TimeZone names the schedule's zone, such as Asia/Taipei.
                  Without one it is rayop's.
                minLength: 1
                type: string
            required:
            - jobTemplate
            - schedule
            type: object
          status:
            description: Status is what has run.
            properties:
              lastScheduleTime:
                description: LastScheduleTime is the tick of the latest job.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
