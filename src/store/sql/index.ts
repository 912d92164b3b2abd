export * from "./database.js";
export { grouped } from "./grouped.js";
export * from "./ids.js";
export * from "./migrate.js";
export { openPostgres, type PostgresClient, type PostgresPool, peer } from "./postgres.js";
export { ifAlone, openSqlite } from "./sqlite.js";
export { TABLES, VERSION } from "./tables.js";
