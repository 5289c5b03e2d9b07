FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY app app
COPY libs libs
COPY services services
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
# The compiler outlives the pruning, as an optional peer of one of Bull Board's packages.
RUN rm -rf node_modules/typescript node_modules/@typescript node_modules/.bin/tsc
RUN mkdir bin .landfall && ln -s ../dist/services/cli/main.js bin/landfall

FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production HOST=0.0.0.0 PORT=8080 PATH=/app/bin:$PATH
COPY package.json ./
COPY drizzle drizzle
COPY services/api/console/static services/api/console/static
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/bin bin
# Only `landfall simulate` writes here. A volume mounted on it takes this owner.
COPY --from=build --chown=1000:1000 /app/.landfall .landfall
# A number, because Kubernetes cannot tell that a named user is not root.
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["landfall"]
CMD ["run"]
