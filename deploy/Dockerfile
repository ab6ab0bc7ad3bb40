# From the top of a clone: docker build --file deploy/Dockerfile --tag kubelimbo .

# This image has the make, perl and C++ compiler that the kafka feature needs.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --profile dist --features kafka --root /out \
    && strip /out/bin/kubelimbo && mkdir /out/state

# The same C library as above, with no shell or package manager.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/bin/kubelimbo /usr/local/bin/kubelimbo
COPY --from=build --chown=65532:65532 /out/state /var/lib/kubelimbo
USER 65532:65532
ENV KUBELIMBO_STATE_DIR=/var/lib/kubelimbo
EXPOSE 8080 8443
ENTRYPOINT ["/usr/local/bin/kubelimbo"]
