/** The ids are those of DMTF's base registry, or a maker's. The words are ours. */
const texts = {
  Success: 'The request succeeded.',
  NoValidSession: 'No valid session or credentials came with the request.',
  SessionLimitExceeded: 'No more sessions can be opened.',
  ResourceMissingAtURI: 'There is no resource at %1.',
  OperationNotAllowed: 'This resource does not take that method.',
  HeaderInvalid: 'The header %1 is missing or not valid.',
  MalformedJSON: 'The body is not a JSON object.',
  EmptyJSON: 'The body has nothing to change.',
  PreconditionRequired: 'The request needs an If-Match header.',
  PreconditionFailed: 'The ETag is not that of the resource.',
  QueryNotSupported: 'The service does not take this query.',
  PropertyUnknown: 'The resource has no property %1.',
  PropertyNotWritable: 'The property %1 is read only.',
  PropertyValueNotInList: 'The value %1 is not allowed for the property %2.',
  ActionParameterMissing: 'The action %1 needs the parameter %2.',
  ActionParameterNotSupported: 'The parameter %1 is not supported by the action %2.',
  ActionParameterValueNotInList: 'The value %1 is not allowed for the parameter %2 of the action %3.',
  ActionParameterValueFormatError: 'The value %1 has the wrong format for the parameter %2 of the action %3.',
  CouldNotEstablishConnection: 'The service could not read %1.',
  ResourceInUse: 'The resource is in use or in transition.',
  ServiceTemporarilyUnavailable: 'The service is busy. Try again in %1 seconds.',
  InternalError: 'The service failed, but still runs.',
  'IDRAC.2.8.PSU501': 'The server is already powered %1.',
  'IDRAC.2.8.VRM0009': 'No virtual media is attached.',
  'iLO.2.14.UnableToModifyDuringSystemPOST': 'The value cannot be changed while the system tests itself.',
};

export function messageOf(id, ...args) {
  const info = {
    '@odata.type': '#Message.v1_1_2.Message',
    MessageId: id.includes('.') ? id : `Base.1.13.${id}`,
    Message: texts[id].replace(/%(\d)/g, (_, number) => args[number - 1]),
    MessageArgs: args.map(String),
    Severity: id === 'Success' ? 'OK' : 'Critical',
  };
  return {
    error: {
      code: 'Base.1.13.GeneralError',
      message: 'See the extended information.',
      '@Message.ExtendedInfo': [info],
    },
  };
}

export class Refusal extends Error {
  constructor(status, id, ...args) {
    super(id);
    this.answer = { status, body: messageOf(id, ...args) };
  }
}

export function refuse(...args) {
  throw new Refusal(...args);
}
