export { type DatabaseLedger, postgresLedger, sqliteLedger } from "./ledger.js";
