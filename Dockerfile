# docker build -t controllerd .                                    compiles it
# make build && docker build -t controllerd --target prebuilt .    pulls no image

FROM scratch AS base
# The user and the data directory are those of apache/kafka, so volumes carry
# over. Kafka's examples keep their logs under /tmp.
COPY --chown=1000:1000 deploy/docker/empty /var/lib/kafka/data
COPY --chown=1000:1000 deploy/docker/empty /tmp
USER 1000:1000
VOLUME /var/lib/kafka/data
# These yield to anything that the user sets. The id is the one that
# apache/kafka gives brokers that are given none.
ENV CONTROLLERD_DEFAULT_LOG_DIR=/var/lib/kafka/data \
    CONTROLLERD_DEFAULT_HTTP_LISTENER=:9404 \
    CONTROLLERD_DEFAULT_CLUSTER_ID=5L6g3nShT-eMCtK--X86sw
EXPOSE 9093 9404
HEALTHCHECK --interval=5s --timeout=6s --start-period=1m CMD ["controllerd", "health"]
ENTRYPOINT ["controllerd"]
CMD ["serve"]

# This stage comes before the compiler's, which the classic builder would otherwise pull.
FROM base AS prebuilt
ARG BINARY=bin/controllerd
COPY ${BINARY} /usr/local/bin/controllerd

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The context has no .git, so the commit is known only with --build-arg COMMIT=...
ARG COMMIT
ARG VERSION
RUN make build COMMIT=${COMMIT} VERSION=${VERSION}

FROM base AS compiled
COPY --from=build /src/bin/controllerd /usr/local/bin/controllerd
